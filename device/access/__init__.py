"""The door's state machine, rules, lockout and audit log."""
