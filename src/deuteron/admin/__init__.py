"""What the operator's commands do beside the servers, on the same databases."""
