/* The figures of the planner's model. They are only ever used to compare, and were fitted by least
 * squares to the times of some 15,000 passes on an H100, from plans with their choices perturbed.
 */
#ifndef TANDEM_FFT_NATIVE_FIGURES_H
#define TANDEM_FFT_NATIVE_FIGURES_H

/* Times are in microseconds, and sizes are one core's share. */
typedef struct figures {
    double launch_time;
    double memory_time, cache_time; /* To copy a KiB. */
    double cached_kib;
    double few_threads; /* Over a core's threads, the share that is added as few loads are in
                           flight. */

    /* What a run of one sector adds to that time, as a share of it. Longer runs add less. */
    double short_load, short_store, far_run;
    double straddled_load, straddled_store, straddled_sort; /* If it starts anywhere. */
    double scattered_load, scattered_store; /* If it is a warp's, within a tile's. */
    double split_store, part_of_sector; /* For each time that a warp's or a tile's is shorter. */

    /* Instructions for each point. */
    double twiddle_work, pass_twiddle_work, packing_work, unpacking_work;
    double exchange_work, wide_exchange_work, parts_work, chunk_work, computed_chunk_work;
    double permuting_work, chirp_work; /* On the way into a nested prime, and out. */
    double layer_work, line_work;
    double digit_work;             /* For each butterfly, to find one digit of its place. */
    double odd_factor, f64_factor; /* On a butterfly's own. */

    double spill_factor; /* For each register that a thread lacks. */
    double core_shared_kib;

    double dispatch_time; /* Of a group. */
    double issue_time;    /* Of a warp's instruction. */
    double long_code;     /* What each instruction adds to that, by crowding their cache. */
    /* A group that is alone on its core takes these for each instruction of a warp, for each
     * barrier and for each KiB, the last with more for short runs; and this share of its time to
     * issue. */
    double warp_time, barrier_time, tile_time, lossy_tile_time, unshared_issue;
    double sharpness, lone_sharpness; /* Of soft_max(); the second for one group a core. */
} figures;

/* From CUDA, for a device that is roomy, and from Vulkan for any other. The chunks' are Vulkan's in
 * both, as the H100 needs none under CUDA. */
extern const figures roomy_figures, tight_figures;

#endif
