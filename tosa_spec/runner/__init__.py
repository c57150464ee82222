"""`tosa-spec test`: the implementations that it drives, its workers and its reports."""
