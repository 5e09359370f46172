"""Back up, restore and check a knowledge base."""
