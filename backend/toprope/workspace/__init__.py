"""Knowing a workspace's files, and looking at its repository safely."""
