"""What every layer needs: compilation, records, settings, files and errors."""
