package main

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"

	_ "modernc.org/sqlite" // the driver, in pure Go

	"github.com/evenstep/evenstep/examples/cards/pb"
)

const firstCoins = 100

const tables = `
PRAGMA busy_timeout = 5000;
CREATE TABLE IF NOT EXISTS secrets  (name TEXT PRIMARY KEY, value BLOB NOT NULL);
CREATE TABLE IF NOT EXISTS wallets  (user TEXT PRIMARY KEY, coins INTEGER NOT NULL CHECK (coins >= 0));
CREATE TABLE IF NOT EXISTS orders   (user TEXT, id TEXT, item TEXT NOT NULL, count INTEGER NOT NULL, PRIMARY KEY (user, id));
CREATE TABLE IF NOT EXISTS payments (id TEXT PRIMARY KEY, user TEXT NOT NULL, coins INTEGER NOT NULL);`

// A ledger keeps coins in the database alone. A payment may come at any time,
// so a copy in the session would go stale, and its save would undo the payment.
type ledger struct {
	db       *sql.DB
	guestKey []byte // kept with the wallets, so that guests find theirs after a restart
}

func openLedger(ctx context.Context, path string) (*ledger, error) {
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer at a time
	l := &ledger{db: db}
	if _, err = db.ExecContext(ctx, tables); err == nil {
		err = db.QueryRowContext(ctx, `INSERT INTO secrets VALUES ('guests', ?) ON CONFLICT DO UPDATE SET value = value RETURNING value`,
			rand.Text()+rand.Text()).Scan(&l.guestKey)
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return l, nil
}

// transact runs change, and returns the user's wallet after it. An error undoes everything.
func (l *ledger) transact(ctx context.Context, user string, change func(*sql.Tx) error) (*pb.Wallet, error) {
	tx, err := l.db.BeginTx(ctx, nil)
	if err != nil {
		return nil, err
	}
	defer func() { _ = tx.Rollback() }() // does nothing after the commit
	if _, err := tx.ExecContext(ctx, `INSERT INTO wallets VALUES (?, ?) ON CONFLICT DO NOTHING`, user, firstCoins); err != nil {
		return nil, err
	}
	if err := change(tx); err != nil {
		return nil, err
	}
	wallet, err := readWallet(ctx, tx, user)
	if err != nil {
		return nil, err
	}
	return wallet, tx.Commit()
}

func readWallet(ctx context.Context, tx *sql.Tx, user string) (*pb.Wallet, error) {
	wallet := &pb.Wallet{Items: make(map[string]uint32)}
	if err := tx.QueryRowContext(ctx, `SELECT coins FROM wallets WHERE user = ?`, user).Scan(&wallet.Coins); err != nil {
		return nil, err
	}
	rows, err := tx.QueryContext(ctx, `SELECT item, sum(count) FROM orders WHERE user = ? GROUP BY item`, user)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var item string
		var count uint32
		if err := rows.Scan(&item, &count); err != nil {
			return nil, err
		}
		wallet.Items[item] = count
	}
	return wallet, rows.Err()
}

func (l *ledger) wallet(ctx context.Context, user string) (*pb.Wallet, error) {
	return l.transact(ctx, user, func(*sql.Tx) error { return nil })
}

func (l *ledger) buy(ctx context.Context, user string, order *pb.ShopBuyReq, price int64) (*pb.Wallet, error) {
	return l.transact(ctx, user, func(tx *sql.Tx) error {
		if done, err := repeated(tx.QueryRowContext(ctx, `SELECT item = ? AND count = ? FROM orders WHERE user = ? AND id = ?`,
			order.Item, order.Count, user, order.OrderId)); done || err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES (?, ?, ?, ?)`, user, order.OrderId, order.Item, order.Count); err != nil {
			return err
		}
		err := tx.QueryRowContext(ctx, `UPDATE wallets SET coins = coins - ?1 WHERE user = ?2 AND coins >= ?1 RETURNING coins`, price, user).Scan(new(int64))
		if errors.Is(err, sql.ErrNoRows) {
			return pb.ErrShopTooFewCoins.With("price", price)
		}
		return err
	})
}

func (l *ledger) credit(ctx context.Context, p *pb.ShopPaidReq) (_ *pb.Wallet, credited bool, _ error) {
	wallet, err := l.transact(ctx, p.UserId, func(tx *sql.Tx) error {
		if done, err := repeated(tx.QueryRowContext(ctx, `SELECT user = ? AND coins = ? FROM payments WHERE id = ?`,
			p.UserId, p.Coins, p.PaymentId)); done || err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO payments VALUES (?, ?, ?)`, p.PaymentId, p.UserId, p.Coins); err != nil {
			return err
		}
		credited = true
		_, err := tx.ExecContext(ctx, `UPDATE wallets SET coins = coins + ? WHERE user = ?`, p.Coins, p.UserId)
		return err
	})
	return wallet, credited && err == nil, err
}

// repeated reads whether an id has come before, and if so with the same contents.
func repeated(earlier *sql.Row) (bool, error) {
	var same bool
	switch err := earlier.Scan(&same); {
	case errors.Is(err, sql.ErrNoRows):
		return false, nil
	case err == nil && !same:
		return true, pb.ErrShopIDReused
	default:
		return true, err
	}
}
