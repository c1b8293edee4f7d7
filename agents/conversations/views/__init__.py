"""The pages of conversations, of the records that agents keep, and of thresholds."""
