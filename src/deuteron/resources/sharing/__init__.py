"""Grants that open a resource to other projects. The API calls them RBAC policies."""
