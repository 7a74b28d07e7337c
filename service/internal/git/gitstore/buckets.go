package gitstore

import "go.etcd.io/bbolt"

// RecordBuckets lists every bucket but those of the objects.
func (tx *Tx) RecordBuckets() (buckets []Bucket) {
	_ = tx.bolt.ForEach(func(name []byte, _ *bbolt.Bucket) error { // fails only if this does
		if b := Bucket(name); b != objectIndex && b != objectData {
			buckets = append(buckets, b)
		}
		return nil
	})
	return buckets
}
