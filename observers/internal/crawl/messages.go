package crawl

import (
	"example.com/percolator/percolator"
	"example.com/percolator/percolator/wire"
)

// each makes an observer's Run of a function that leaves its errors in the transaction.
func each(run func(tx *percolator.Tx, node string)) func(*percolator.Tx, string) error {
	return func(tx *percolator.Tx, node string) error {
		run(tx, node)
		return nil
	}
}

// receive is like each, for an observer whose messages are each a T.
func receive[T any](run func(T, *percolator.Tx)) func(*percolator.Tx, string, [][]byte, bool) error {
	return func(tx *percolator.Tx, _ string, messages [][]byte, _ bool) error {
		decoded, err := decodeAll[T](messages)
		for _, message := range decoded {
			run(message, tx)
		}
		return err
	}
}

func decodeAll[T any](messages [][]byte) ([]T, error) {
	decoded := make([]T, len(messages))
	for i, message := range messages {
		if err := wire.Unmarshal(message, &decoded[i]); err != nil {
			return nil, err
		}
	}
	return decoded, nil
}

// sendByJob sends a message to a row of its own for each job, so that no job's tags spread to another's work.
func sendByJob[T any](tx *percolator.Tx, observer, row string, message T) {
	tx.Send(observer, row+"\x00"+tx.Tags(), wire.Marshal(&message))
}
