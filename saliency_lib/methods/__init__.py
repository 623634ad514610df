"""One module per paper. A method is a function of a Photo and parameters; its stages stand alone."""
