package budget

import "context"

// Part starts a job of the same tenant, for memory that is needed for a while only.
// It gives that back at end, and is counted even where j belongs to no task.
func (j *Job) Part(ctx context.Context) (part *Job, end func()) {
	if j == nil {
		return nil, func() {}
	}
	ctx, end = Begin(ctx)
	return j.share.Job(ctx), end
}
