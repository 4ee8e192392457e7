module example/basisfitcheck

go 1.23
