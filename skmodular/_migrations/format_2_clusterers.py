"""From format 2 to format 3, for ART, ARTMAP, maps and entropy clusters."""
