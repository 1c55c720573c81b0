package console

import (
	"context"
	"maps"
	"net/url"
	"slices"
)

func (c *Console) shownPolicy(ctx context.Context) (*policy, error) {
	if !c.rules.begun() {
		return nil, errStarting
	}
	return c.policy(ctx)
}

func (c *Console) viewBans(ctx context.Context, v url.Values) (any, error) {
	q, err := parseQuery(v)
	if err != nil {
		return nil, err
	}
	p, err := c.shownPolicy(ctx)
	if err != nil {
		return nil, err
	}
	now := c.srv.Now()
	found := pageOf(&q, slices.Collect(maps.Values(p.Bans)), func(b ban) bool { return !b.over(now) && q.finds(b.User, b.Reason) })
	found.Items, found.Missing = append([]ban{}, found.Items...), []absence{}
	return found, nil
}

func (c *Console) viewMaintenance(ctx context.Context, _ url.Values) (any, error) {
	p, err := c.shownPolicy(ctx)
	if err != nil {
		return nil, err
	}
	return struct {
		maintenance
		Kept string `json:"kept_in"`
	}{p.Maintenance, c.rules.keeper.place()}, nil
}
