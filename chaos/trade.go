package main

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
	"github.com/evenstep/evenstep/internal/pause"
	"github.com/evenstep/evenstep/wire"
)

// An account is a player's own record of what the server has told them.
type account struct {
	opening *pb.ShopLookRsp
	bought  int64
	sent    []letter
	// Purchases that were sent again.
	afterUnknown, onNewSessions int
}

type letter struct {
	id string
	to *player
}

// insist sends a request until the server has said yes or no. unknown is how often
// it was sent again when it might have run.
func insist[Rsp wire.Message](ctx context.Context, p *player, req wire.Call[Rsp]) (rsp Rsp, unknown int, err error) {
	for deadline := time.Now().Add(patience); ; {
		calling, cancel := context.WithTimeout(ctx, callTimeout)
		rsp, err = client.Call(calling, p.Client, req)
		cancel()
		refusal, _ := errors.AsType[*wire.Error](err)
		refused := refusal != nil && refusal.Code.Type() != wire.System && !errors.Is(err, wire.ErrRateLimited)
		if err == nil {
			return rsp, unknown, nil
		} else if refused || p.Err() != nil || time.Now().After(deadline) || !pause.For(ctx, 100*time.Millisecond) {
			return rsp, unknown, fmt.Errorf("%s, %T: %w", p.name, req, errors.Join(err, p.Err()))
		} else if errors.Is(err, wire.ErrOutcomeUnknown) {
			unknown++
		}
	}
}

func (p *player) openAccount(ctx context.Context) (err error) {
	p.opening, _, err = insist(ctx, p, &pb.ShopLookReq{})
	return err
}

// trade buys roses, gives every other one away, and takes what others give.
func (p *player) trade(ctx context.Context, c *crowd) error {
	for round := 0; pause.For(c.resting, 500*time.Millisecond+rand.N(500*time.Millisecond)); round++ {
		sent := time.Now()
		if err := p.buy(ctx, round); err != nil {
			return err
		}
		p.inShop.set(sent)
		if round%2 == 0 {
			to := c.players[rand.N(len(c.players))]
			rsp, _, err := insist(ctx, p, &pb.GiftSendReq{Key: cryptorand.Text(), To: to.id, Name: p.name})
			if err != nil {
				return err
			}
			p.sent = append(p.sent, letter{rsp.Id, to})
		}
		if err := p.takeGifts(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *player) buy(ctx context.Context, round int) error {
	req := &pb.ShopBuyReq{Key: cryptorand.Text()}
	if (p.bought+1)*p.opening.RosePrice > p.opening.Wallet.Gold { // a slow run outlasts the gold
		_, _, err := insist(ctx, p, &pb.ShopLookReq{})
		return err
	}
	if !p.fights && round%2 == 0 {
		// The app crashes before, while or just after the purchase runs.
		hasty, cancel := context.WithTimeout(ctx, 100*time.Microsecond<<rand.N(9))
		_, err := client.Call(hasty, p.Client, req)
		cancel()
		if errors.Is(err, wire.ErrOutcomeUnknown) {
			p.afterUnknown++
		}
		p.crash()
		if err := p.login(ctx, nil); err != nil {
			return err
		}
		p.onNewSessions++
	}
	_, unknown, err := insist(ctx, p, req)
	if p.afterUnknown += unknown; err == nil {
		p.bought++
	}
	return err
}

func (p *player) takeGifts(ctx context.Context) error {
	for _, id := range p.gifts(false) {
		if _, _, err := insist(ctx, p, &pb.GiftTakeReq{Id: id}); err != nil {
			return err
		}
		p.mu.Lock()
		p.inbox[id] = true
		p.mu.Unlock()
	}
	return nil
}

// mailTimeout is how long a login is given to bring the mail.
const mailTimeout = 15 * time.Second

// settle logs everyone in once more, to collect their mail and show their wallet.
func (c *crowd) settle(ctx context.Context, r *report) error {
	due := make(map[*player][]string)
	for _, p := range c.players {
		for _, l := range p.sent {
			due[l.to] = append(due[l.to], l.id)
		}
	}
	wallets, errs := make([]*pb.ShopWallet, len(c.players)), make([]error, len(c.players))
	var all sync.WaitGroup
	for i, p := range c.players {
		all.Go(func() { wallets[i], errs[i] = p.collect(ctx, due[p]) })
	}
	all.Wait()
	for i, p := range c.players {
		r.MailAcknowledged += len(due[p])
		if p.sleeps {
			r.MailToOffline += len(due[p])
		}
		r.MailLost += p.missing(due[p])
		r.Purchases += int(p.bought)
		r.AfterUnknown, r.OnNewSessions = r.AfterUnknown+p.afterUnknown, r.OnNewSessions+p.onNewSessions
		if w := wallets[i]; w != nil {
			charged := (p.opening.Wallet.Gold - w.Gold) / p.opening.RosePrice
			r.PurchasesDoubled += int(max(charged-p.bought, 0))
			r.PurchasesLost += int(max(p.bought-charged, 0))
			extra := int(w.Roses-charged) + len(p.sent) - (len(due[p]) - p.missing(due[p]))
			r.RosesMiscounted += max(extra, -extra)
		}
	}
	return errors.Join(errs...)
}

func (p *player) missing(due []string) (n int) {
	came := slices.Concat(p.gifts(false), p.gifts(true))
	for _, id := range due {
		if !slices.Contains(came, id) {
			n++
		}
	}
	return n
}

func (p *player) collect(ctx context.Context, due []string) (*pb.ShopWallet, error) {
	if err := p.login(ctx, nil); err != nil {
		return nil, err
	}
	defer p.Close()
	for deadline := time.Now().Add(mailTimeout); p.missing(due) > 0 && time.Now().Before(deadline) && pause.For(ctx, 50*time.Millisecond); {
	}
	if err := p.takeGifts(ctx); err != nil {
		return nil, err
	}
	rsp, _, err := insist(ctx, p, &pb.ShopLookReq{})
	return rsp.GetWallet(), err
}
