package mail

import (
	"context"

	"github.com/evenstep/evenstep/wire"
)

// StoreQuietly is a Send whose node dies before the wake-up.
func (o *Office) StoreQuietly(ctx context.Context, userID string, msg wire.Message, id string) error {
	letter, err := o.compose(msg, Options{ID: id})
	if err != nil {
		return err
	}
	return o.update(ctx, userID, func(m *mailbox) (bool, error) { return m.add(letter) })
}
