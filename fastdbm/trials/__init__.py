"""What has been tried: the table, the trials still pending, and how trials rank."""
