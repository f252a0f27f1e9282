"""What the API serves: each subject's declaration, and its rules as functions on a transaction."""
