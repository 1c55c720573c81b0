module github.com/evenstep/evenstep

go 1.23
