"""The views. Each reads its options from its address, calls the library and fills a template."""
