"""What pages and API routes share: tokens and errors, bars, charts, numbers and downloads."""
