// Package mail delivers durable notices. A letter is one of the game's own
// notifies. It is stored in NATS, and pushed to its recipient, wherever and
// whenever they are online, until the game acknowledges it.
//
// Call [DefineOffice], and [Define] for each kind of letter, in every process
// before the server serves. docs/mail.md is the guide.
//
// The package builds on package cluster.
package mail
