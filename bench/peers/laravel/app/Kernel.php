<?php

namespace App;

use Illuminate\Foundation\Console\Kernel as ConsoleKernel;
use Illuminate\Support\Facades\{Bus, DB, Queue};

class Kernel extends ConsoleKernel
{
    protected function commands(): void
    {
        // A worker says when it first asks for a job, so that the clock can start once all have.
        Queue::looping(function () {
            static $announced = false;
            $announced = $announced || fwrite(STDERR, "ready for work\n");
        });

        // Prints the seconds that it took.
        $this->command('import:products {file}', function () {
            DB::getPdo();

            $start = microtime(true);
            $batch = Bus::batch(ImportChunk::covering($this->argument('file')))->dispatch();
            while ($batch->pendingJobs > 0 && ! $batch->hasFailures()) {
                usleep(20_000);
                $batch = $batch->fresh();
            }
            $seconds = microtime(true) - $start;

            if ($batch->hasFailures()) {
                return 1;
            }
            $this->line((string) $seconds);
        });
    }
}
