"""From a column of times in any notation to seconds in UTC."""
