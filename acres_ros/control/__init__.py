"""What steers: the drivers, the shield, the gear manager and the safety gate. None of it sees the truth."""
