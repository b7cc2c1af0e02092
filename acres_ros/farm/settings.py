"""The builder's settings."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, model_validator

from acres_ros.core.settings import Count, NonNegative, Positive, Section, Share


class LaneSettings(Section):
    width_m: Positive
    shoulder_m: NonNegative
    side_m: NonNegative
    min_gap_m: Positive
    max_gap_m: Positive
    offset_m: Positive
    clearance_m: Positive
    mapped_clearance_m: Positive
    beside_mapped_m: Positive
    min_spur_m: NonNegative
    junction_m: NonNegative
    link_band_cost: Positive
    link_crop_cost: Positive
    link_crop_depth_m: NonNegative


class NearSettings(Section):
    gap_m: NonNegative
    link_cost: float = Field(ge=1)
    link_width_m: Positive
    link_turn_m: Positive


class ShortcutSettings(Section):
    reach_m: NonNegative
    detour: float = Field(ge=1)
    saving_m: Positive


class LoopSettings(Section):
    checkpoint_spacing_m: float = Field(ge=1)
    notch_m: Positive
    min_area_m2: Positive
    offset_m: Positive
    turn_radii: float = Field(ge=1)
    min_turn_radii: float = Field(ge=1)
    preferred_clearance_m: Positive
    clearances_m: list[Positive] = Field(min_length=1)
    tracking_allowance_m: NonNegative
    split_reach_m: Positive
    split_spacing_m: float = Field(ge=5)
    port_reach_m: Positive
    max_entries: Count
    entry_spacing_m: Positive
    entry_straight_m: Positive


class ReaderSettings(Section):
    name_columns: list[str]
    crop_words: list[str]
    kind_words: dict[str, list[str]]
    osm_tags: dict[str, list[str]]
    drainage_columns: list[str]
    drainage_strengths: dict[str, tuple[Positive, Positive]]


class NameSettings(Section):
    class_columns: list[str]
    name_columns: list[str]
    group_columns: list[str]
    nouns: dict[str, list[str]]
    endings: list[str]
    refusals: list[str]
    qualifiers: list[str]
    prepositions: list[str]
    point_nouns: list[str]
    long_nouns: list[str]
    narrow_m: Positive
    small_m2: Positive
    outline_words: list[str]
    no_crops: list[str]
    clu_columns: list[str]
    clu_kinds: dict[str, list[int]]


class OsmSettings(Section):
    access_keys: list[str]
    forbidden: list[str]
    allowed: list[str]
    impassable: list[str]
    gates: list[str]
    no_barriers: list[str]
    line_tags: list[str]


class LayoutSettings(Section):
    inside_share: Share
    filled_share: Share
    field_m2: NonNegative
    island_m2: NonNegative
    min_cells: Count
    cell_m2: NonNegative
    cell_words: list[str]
    cell_gap_m: Positive
    dock_reach_m: NonNegative
    dock_clearance_m: NonNegative
    gate_reach_m: NonNegative
    solid_barrier_m: NonNegative


class GuidanceSettings(Section):
    words: list[str]
    min_length_m: Positive
    straight_m: NonNegative
    crossing_m: NonNegative


class RecordingSettings(Section):
    zigzag_rad: Positive
    zigzag_step_m: Positive
    zigzag_share: Share
    min_zigzags: Count
    smoothing_m: Positive
    same_lane_m: float = Field(ge=4)
    doubled_m: Positive
    doubled_over_m: Positive
    closing_share: Share
    closing_m: NonNegative
    on_edge_share: Share


class TerrainSettings(Section):
    read_cell_m: Positive
    cell_m: tuple[Positive, Positive]
    most_cells: Count
    smoothing_m: NonNegative
    rounded_smoothing_m: NonNegative
    terrace_m: NonNegative
    void_m: Positive
    level_out_m: Positive
    seam_m: Positive
    clipped_m: Positive
    tile_gap_m: Positive
    datum_gap_m: Positive
    doubtful_rad: tuple[Positive, Positive]
    home_slope_rad: Positive


class FarmSettings(Section):
    demo_seed: int = Field(ge=0)
    demo_hills_seed: int = Field(ge=0)
    max_extent_km2: Positive
    turn_radius_m: Positive
    margin_m: float = Field(ge=20, le=500)
    map_clearance_m: float = Field(ge=3, le=15)
    edge_band_m: Positive
    tree_radius_m: Positive
    line_width_m: dict[str, Positive]
    unmapped: Literal["near", "verge", "blocked"]
    kept_open_m: Positive
    apron_m: Positive
    near: NearSettings
    shortcuts: ShortcutSettings
    readers: ReaderSettings
    names: NameSettings
    osm: OsmSettings
    layout: LayoutSettings
    guidance: GuidanceSettings
    recordings: RecordingSettings
    terrain: TerrainSettings
    lanes: LaneSettings
    loops: LoopSettings


class Coverage(Section):
    """When a field counts as scouted. The builder and the tracker share it."""

    radius_m: Positive
    share: float = Field(gt=0, le=1)


class CoverResistance(Section):
    lane: NonNegative
    verge: NonNegative
    field: NonNegative


class Soil(Section):
    water: list[NonNegative] = Field(min_length=2)
    cone_index_kpa: list[Positive]
    tilled_strength: Positive
    cover_resistance: CoverResistance
    soft_wheel_numeric: NonNegative
    wet_slickness: NonNegative
    sinkage_factor: Positive
    max_sinkage: Positive
    rut_share: Share

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len(self.water) != len(self.cone_index_kpa) or any(a >= b for a, b in pairwise(self.water)):
            raise ValueError("water must rise, with one cone_index_kpa for each of its levels")
        return self
