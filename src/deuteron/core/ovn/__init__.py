"""OVN's two databases: where they are, their replicas, and which rows are ours."""
