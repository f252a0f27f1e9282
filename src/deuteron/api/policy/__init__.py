"""Who may do what: Neutron's rules, with the operator's on top."""
