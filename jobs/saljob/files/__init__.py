"""Finding, pairing and decoding the files of a folder, local or in an object store."""
