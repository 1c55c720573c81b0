// Package pb holds the messages outside a fight, generated from lobby.proto.
package pb
