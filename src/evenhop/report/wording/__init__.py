"""Every sentence of an audit, a comparison and an inspection, made from their figures."""
