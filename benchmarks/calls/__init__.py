"""Black-box measurements of hookflash and its peers, from the caller's side of the connection."""
