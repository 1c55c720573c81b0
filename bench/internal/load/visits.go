package load

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// Visits is a closed loop: each of AtOnce clients connects, logs in and out,
// waits for the server to close, and comes back as the next of its users.
type Visits struct {
	Users, AtOnce int
	Window        time.Duration // begins when every user has been once
}

// Run returns how many visits ended in the window, and how many before its end.
func (v Visits) Run(t Target, meter Meter) (window, all int, err error) {
	s, rounds := new(swarm), make([]int, v.AtOnce)
	each := max(v.Users/v.AtOnce, 1)
	arrive := func(index int) error {
		client, err := t.NewClient(t.Addr, index*each+rounds[index]%each)
		if err != nil {
			return err
		}
		return s.open(t.Addr, client, index)
	}
	ended, fresh := 0, v.AtOnce // clients with users who have yet to come
	s.onClose = func(c *conn) error {
		if !c.Ready() {
			return errClosed
		}
		ended++
		if rounds[c.index]++; rounds[c.index] == each {
			fresh--
		}
		// In this order, so that the swarm never keeps a closed socket.
		if err := arrive(c.index); err != nil {
			return err
		}
		return unix.Close(c.fd)
	}
	err = s.run(t, 0, func() {
		for i := 0; i < v.AtOnce && s.err == nil; i++ {
			s.fail(nil, arrive(i))
		}
		if !s.pollUntil(drainTimeout, func() bool { return fresh == 0 }) {
			s.fail(nil, fmt.Errorf("only %d visits ended in %v", ended, drainTimeout))
			return
		}
		s.fail(nil, meter.Begin())
		before := ended
		s.pollFor(v.Window, nil)
		window, all = ended-before, ended
		s.fail(nil, meter.End())
	})
	if err == nil && window == 0 {
		err = errors.New("no visit ended in the window; lengthen it")
	}
	return window, all, err
}
