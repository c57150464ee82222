"""How an operator is declared, checked and called."""
