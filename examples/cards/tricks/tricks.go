// Package tricks is the rules of the game, which both releases share. Two
// players take turns to lay a card, and the higher card takes the trick.
package tricks

import (
	"errors"
	"math/rand/v2"
	"slices"
)

// HandSize is odd, so that there is always a winner.
const HandSize = 5

// Why a card cannot be laid.
var (
	ErrNotYourTurn = errors.New("not your turn")
	ErrNotInHand   = errors.New("not in your hand")
)

// A Game is between players 0 and 1.
type Game struct {
	Hands [2][]uint32
	Won   [2]uint32
	Led   uint32 // the card on the table, or 0
	Turn  int
}

// Deal shares out the cards 1 to 10.
func Deal() *Game {
	g := new(Game)
	for i, card := range rand.Perm(2 * HandSize) {
		g.Hands[i%2] = append(g.Hands[i%2], uint32(card+1))
	}
	return g
}

// Over reports whether every card has been laid.
func (g *Game) Over() bool { return g.Won[0]+g.Won[1] == HandSize }

// Play lays a card. If that ends a trick, its winner has the next turn.
func (g *Game) Play(player int, card uint32) error {
	i := slices.Index(g.Hands[player], card)
	switch {
	case player != g.Turn:
		return ErrNotYourTurn
	case i < 0:
		return ErrNotInHand
	}
	g.Hands[player] = slices.Delete(g.Hands[player], i, i+1)
	if g.Led == 0 {
		g.Led, g.Turn = card, 1-player
		return nil
	}
	if card < g.Led {
		g.Turn = 1 - player
	}
	g.Led = 0
	g.Won[g.Turn]++
	return nil
}
