(or-else
  (try-for (then smt fail-if-undecided) 8366)
  qfnra)
