// Package recordpb is what the cluster's services keep in package records. A node
// that rewrites a record keeps the fields that it is too old to know.
package recordpb

//go:generate go run github.com/evenstep/evenstep/cmd/evenstep gen .
