"""What the answers say: how far people agree, their camps, and whom a model speaks for."""
