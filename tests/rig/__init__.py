"""What the live tests and the demo share: a decoy home, a scripted agent, and listeners."""
