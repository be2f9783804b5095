"""What every layer needs: checks of arguments, arrays, files, limits, threads and compiling."""
