"""What several subpackages share. Import from the modules; nothing here is public."""
