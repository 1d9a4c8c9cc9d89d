"""The model that ships, with its members and its claim. It loads without the search."""
