// Package contractpb is a schema with rules, versions and errors. Only tests
// import it.
package contractpb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen . --doc-out reference.md
