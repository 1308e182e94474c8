"""Files in local directories and S3 buckets: paths, locks, atomic writes and overwrite protection."""
