// Package chat gives a cluster channels of chat, and presence.
//
// A [Chat] carries one of the game's own notifies to the members of a channel on
// every node, in one order, with a short history, a filter and muting. [Presence]
// tells which users are online, and follows them. The game's handlers call both,
// so clients need nothing but the game's schema. docs/chat.md is the guide.
//
// The package builds on cluster, and links NATS.
package chat
