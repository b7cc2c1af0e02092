"""What a harvest adds to the farm's map: rows, headlands, gates and the standing crop."""
