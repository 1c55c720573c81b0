package main

import (
	"context"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/evenstep/evenstep/client"
	"github.com/evenstep/evenstep/examples/demo/pb"
)

// callTimeout makes a request that hangs an unknown outcome.
const callTimeout = 5 * time.Second

// A player is one guest, through all their sessions.
type player struct {
	*client.Client // the newest; only a shopper's own loop, and the audit, replace it
	addr, name, id string
	fights, sleeps bool
	account

	// When the newest request that was answered had been sent.
	inTown, inShop moment

	unplug context.CancelFunc // the newest client's network

	mu    sync.Mutex
	token string
	inbox map[string]bool // the id of each gift that came, and whether it was taken
}

// login makes a new client, and so a new session.
func (p *player) login(ctx context.Context, subscribe func(*client.Client)) error {
	plugged, unplug := context.WithCancel(context.Background())
	p.mu.Lock()
	token := p.token
	p.mu.Unlock()
	issued := make(chan struct{}, 1)
	p.unplug, p.Client = unplug, client.New(client.Config{
		URL: p.addr, Token: token,
		OnCredential: func(token string) {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.token == "" {
				issued <- struct{}{}
			}
			p.token = token
		},
		Dial: func(ctx context.Context, network, addr string) (net.Conn, error) {
			if plugged.Err() != nil {
				return nil, net.ErrClosed
			}
			conn, err := new(net.Dialer).DialContext(ctx, network, addr)
			if err == nil {
				context.AfterFunc(plugged, func() { _ = conn.Close() })
			}
			return conn, err
		},
	})
	client.On(p.Client, p.receive)
	if subscribe != nil {
		subscribe(p.Client)
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := p.Connect(ctx); err != nil {
		return fmt.Errorf("a login failed: %w", err)
	}
	if token == "" {
		p.id = p.UserID()
		select {
		case <-issued:
		case <-ctx.Done():
			return fmt.Errorf("%s got no credential: %w", p.id, ctx.Err())
		}
	} else if p.UserID() != p.id {
		return fmt.Errorf("%s came back as %s", p.id, p.UserID())
	}
	return nil
}

// crash ends the client without a goodbye, so its session and seats are held.
func (p *player) crash() {
	p.unplug()
	for deadline := time.Now().Add(time.Second); p.State() == client.Connected && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	go p.Close()
}

func (p *player) receive(gift *pb.Gift, _ *client.Seat) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.inbox == nil {
		p.inbox = make(map[string]bool)
	}
	if _, again := p.inbox[gift.Id]; !again {
		p.inbox[gift.Id] = false
	}
}

// gifts returns the ids of those that came and were taken, or were not.
func (p *player) gifts(taken bool) (ids []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for id := range p.inbox {
		if p.inbox[id] == taken {
			ids = append(ids, id)
		}
	}
	return ids
}
