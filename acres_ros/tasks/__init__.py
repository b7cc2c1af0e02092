"""The judges: they alone, with the recorder, see the truth."""
