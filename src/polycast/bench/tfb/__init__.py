"""TFB's command line, config files and result files, translated onto a grid's entries."""
