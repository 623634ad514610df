"""Pictures of the kinds that DUTS-TR lacks, drawn with their exact alpha."""
