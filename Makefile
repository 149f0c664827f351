.DEFAULT_GOAL := help
BIN := .venv/bin
# Once built, .venv stays on its Python until PYTHON= names another.
PYTHON ?= $(if $(realpath $(BIN)/python),$(BIN)/python,python3)
SCALELAB := $(BIN)/scalelab
BOOTSTRAP = $(PYTHON) -ES requirements/src/bootstrap.py

export KEDRO_DISABLE_TELEMETRY := 1
export DO_NOT_TRACK := 1
# A make that is killed outright would leave these running.
pipeline pipelines sweep run: export SCALELAB_ENDS_WITH_MAKE := 1
# Without cached bytecode every start of torch takes three times as long.
unexport PYTHONDONTWRITEBYTECODE

# Users' values are text: make would expand them to export them, and the shell sees them quoted.
data_variables := PROJECT DATA_DIR
profile_variables := AGAINST ALLOW ARGS AT BUDGET CHECK DATA DATASET EXPECT EXPERIMENT GUARD INTERPRETER \
  MODULE NETWORK OVERWRITE RESULTS_DIR SCRIPT SECONDS SET SIZES STEPS SUMMARY TARGET TIMEOUT \
  TOLERANCE $(data_variables)
watch_variables := ALLOW ARGS INTERPRETER MODULE PID RESULTS_DIR SCRIPT SECONDS
predict_variables := DATASET INPUT INTERPRETER MODEL OUTPUT READ RESULTS_DIR RUN TRIAL $(data_variables)
kedro_variables := FORCE INTERPRETER NAME PARAMS RESULTS_DIR TARGET $(data_variables)
pipeline_variables := DATASET DRY_RUN $(kedro_variables)
pipelines_variables := DATASETS DRY_RUN JOBS SCHEDULER $(kedro_variables)
sweep_variables := DATASETS EXPERIMENT GOAL JOBS METRIC SCHEDULER $(kedro_variables)
restore_variables := DATASET DATA_DIR RESULTS_DIR RUN TRIAL
space_variables := KEEP PRUNE RESULTS_DIR
split_variables := BY EDGES EVERY SOURCE $(data_variables)
resolver_variables := INTERPRETER REQUIREMENTS RESULTS_DIR TIMEOUT
run_variables := EXPERIMENT NAME PARAMS RESULTS_DIR
name_variables := NAME RESULTS_DIR RUN
pack_variables := OUTPUT RESULTS_DIR RUN WITH_DATA
unpack_variables := INPUT RESULTS_DIR
unname_variables := RESULTS_DIR RUN
view_variables := RESULTS_DIR RUN
reproduce_variables := CODE INTERPRETER NETWORK OVERWRITE PARAMS RESULTS_DIR RUN
report_variables := RESULTS_DIR
env_variables := VENV
env-check_variables := VENV
lock_variables := UPGRADE VENV
bench_variables := ONLY
variables_of = $(sort $(foreach goal,$1,$($(goal)_variables)))
lists := $(foreach list,$(filter %_variables,$(.VARIABLES)),$(if $(filter file,$(origin $(list))),$(list)))
all_variables := $(call variables_of,$(lists:_variables=))
given_among = $(strip $(foreach name,$1,$(if $(filter command,$(origin $(name))),$(name))))
unexport $(call given_among,$(all_variables)) SCALELAB_SOURCE
# One that is given on the command line, and that no goal uses, would be silently ignored. A make
# that calls this one hands down its own variables, which look the same, so then it only warns.
refuse = $(if $(filter 0,$(MAKELEVEL)),$(error $1),$(warning $1))
unused := $(foreach name,$(filter-out $(call variables_of,$(MAKECMDGOALS)),$(all_variables)), \
  $(if $(and $(filter command,$(origin $(name))),$(value $(name))),$(name)=))
ifneq ($(and $(MAKECMDGOALS),$(strip $(unused))),)
complaint := make $(MAKECMDGOALS) does not use $(strip $(unused)). It takes: $(or $(call variables_of,$(MAKECMDGOALS)),no variable)
$(call refuse,$(complaint))
endif
# Any other name goes into the job's environment, unless it is nearly one that the goal takes.
unknown := $(call given_among,$(filter-out $(all_variables),$(.VARIABLES)))
guess := import difflib, sys; [print("{}= is no variable. Did you mean {}=?".format(given, meant)) \
  for given in sys.argv[1].split() for meant in difflib.get_close_matches(given.upper(), sys.argv[2:], 1, 0.8)]
# And without quotes, make takes all but the first of PARAMS for variables of its own.
guess += ; "PARAMS" in sys.argv and [print("{}= is no variable. Put it in PARAMS, and that in quotes.".format(given)) \
  for given in sys.argv[1].split() if given.islower() and not given.endswith("_proxy") and given.upper() not in sys.argv]
misspelt := $(if $(unknown),$(shell python3 -ISc '$(guess)' '$(subst ',,$(unknown))' $(call variables_of,$(MAKECMDGOALS))))
$(if $(misspelt),$(call refuse,$(misspelt)))
override TORCH_INDEX := $(value TORCH_INDEX)
export TORCH_INDEX
# Make would cut a recipe in two at a line break, so the shell gets those through a variable.
define LINE_BREAK


endef
export LINE_BREAK
text = $(if $(value $1),'$(subst $(LINE_BREAK),'"$$LINE_BREAK"',$(subst ','\'',$(value $1)))')
option = $(if $(value $2),$1=$(call text,$2))
# Some switches accept a risk, so a word that is neither yes nor no must not pass for yes.
yes := 1 y Y yes Yes YES true True TRUE on On ON
no := 0 n N no No NO false False FALSE off Off OFF
switch = $(if $(filter-out $(yes) $(no),$(value $2))$(word 2,$(value $2)),$(error $2= takes 1 or 0, yes or no),$(if $(filter $(yes),$(value $2)),$1))

source_option = $(call option,--source,SCALELAB_SOURCE)
results_options = $(call option,--results-dir,RESULTS_DIR)
# WSL sets NAME in the environment, to the name of the machine.
name_option = $(if $(filter command,$(origin NAME)),$(call option,--name,NAME))
data_options = $(call option,--project,PROJECT) $(call option,--data-dir,DATA_DIR)
pipeline_options = $(data_options) $(results_options) $(call option,--target,TARGET) \
  $(call option,--params,PARAMS) $(call option,--python,INTERPRETER) $(name_option) \
  $(call switch,--force,FORCE) $(call switch,--dry-run,DRY_RUN)
# With SIZES, a script gets `--size {size}`, unless ARGS is given (even empty), or SET or DATA is.
takes_size_flag = $(and $(value SCRIPT)$(value MODULE),$(value SIZES),$(if $(value SET)$(value DATA),,yes), \
  $(if $(filter command environment,$(origin ARGS)),,yes))
args_option = $(if $(takes_size_flag),--args='--size {size}',$(call option,--args,ARGS))
script = $(if $(value MODULE),$(if $(value SCRIPT),$(error Give SCRIPT= or MODULE=, not both))-m $(call text,MODULE),$(call text,SCRIPT))
risk_options = $(call switch,--network,NETWORK) $(call switch,--overwrite,OVERWRITE)
profile_options = $(call option,--experiment,EXPERIMENT) $(call option,--dataset,DATASET) \
  $(call option,--target,TARGET) $(call option,--sizes,SIZES) $(args_option) \
  $(call option,--set,SET) $(call option,--data,DATA) $(call option,--expect,EXPECT) \
  $(call option,--allow,ALLOW) $(call option,--python,INTERPRETER) $(call option,--at,AT) \
  $(call option,--timeout,TIMEOUT) $(call switch,--check,CHECK) $(risk_options) \
  $(call option,--steps,STEPS) $(call option,--seconds,SECONDS) $(call option,--guard,GUARD) \
  $(call option,--budget,BUDGET) $(call option,--against,AGAINST) $(call option,--tolerance,TOLERANCE) \
  $(call option,--summary,SUMMARY) $(data_options) $(results_options)

.PHONY: help env lock env-check profile watch view recover pipeline pipelines split resolver reproduce report ready
.PHONY: predict run name unname pack unpack sweep restore space

##@ Start here

profile: ready ## Name the line that leaks or slows down [SCRIPT= | MODULE= | EXPERIMENT= | DATASET=] [SIZES=a,b] [STEPS= | SECONDS=]
	@$(SCALELAB) profile $(profile_options) -- $(script)

watch: ready ## Run the real job, or join it, and say when something grows: SCRIPT= | MODULE= | PID= [SECONDS=]
	@$(SCALELAB) watch $(results_options) $(call option,--args,ARGS) $(call option,--allow,ALLOW) \
	  $(call option,--python,INTERPRETER) $(call option,--pid,PID) $(call option,--seconds,SECONDS) -- $(script)

pipeline: ready ## Run the pipeline on one dataset [DATASET=] [TARGET=] [PARAMS='seed=1'] [NAME=]
	@$(SCALELAB) pipeline $(pipeline_options) -- $(call text,DATASET)

report: ready ## List every run in results/index.html
	@$(SCALELAB) report $(results_options)

##@ Many datasets, settings and scripts

pipelines: ready ## Run it on every dataset that changed [DATASETS='glob'] [JOBS=] [SCHEDULER=] [FORCE=1] [DRY_RUN=1]
	@$(SCALELAB) pipeline $(pipeline_options) $(or $(call option,--match,DATASETS),--all) \
	  $(call option,--jobs,JOBS) $(call option,--scheduler,SCHEDULER)

sweep: ready ## Run every combination and compare: PARAMS='seed=0,1,2 a=1,2' [DATASETS='glob' | EXPERIMENT=] [METRIC=] [JOBS=]
	@$(SCALELAB) sweep $(pipeline_options) $(call option,--match,DATASETS) \
	  $(call option,--experiment,EXPERIMENT) $(call option,--metric,METRIC) $(call option,--goal,GOAL) \
	  $(call option,--jobs,JOBS) $(call option,--scheduler,SCHEDULER)

predict: ready ## Score a new file with a dataset's model: DATASET= INPUT= OUTPUT= [RUN=]
	@$(SCALELAB) predict $(data_options) $(results_options) $(call option,--input,INPUT) \
	  $(call option,--output,OUTPUT) $(call option,--run,RUN) $(call option,--model,MODEL) \
	  $(call option,--trial,TRIAL) $(call option,--read,READ) \
	  $(call option,--python,INTERPRETER) -- $(call text,DATASET)

split: ready ## Cut a dataset into groups: SOURCE= BY= [EDGES=a,b,c | EVERY=year]
	@$(SCALELAB) split $(data_options) $(call option,--by,BY) $(call option,--edges,EDGES) \
	  $(call option,--every,EVERY) -- $(call text,SOURCE)

run: ready ## Run any script once, and record it: EXPERIMENT= [PARAMS='a=1 b=2'] [NAME=]
	@$(SCALELAB) run $(results_options) $(call option,--params,PARAMS) $(name_option) -- $(call text,EXPERIMENT)

resolver: ready ## Run the pip resolver experiment, or trace your own [REQUIREMENTS=file]
	@$(SCALELAB) resolver $(results_options) $(call option,--requirements,REQUIREMENTS) \
	  $(call option,--python,INTERPRETER) $(call option,--timeout,TIMEOUT)

##@ Your runs

view: ready ## Open the latest profile in SnakeViz [RUN=]
	@$(SCALELAB) view $(results_options) -- $(call text,RUN)

reproduce: ready ## Run a recorded run again and compare: RUN= [CODE=recorded] [NETWORK=1]
	@$(SCALELAB) reproduce $(call option,--code,CODE) $(results_options) $(risk_options) $(call option,--params,PARAMS) \
	  $(call option,--python,INTERPRETER) -- $(call text,RUN)

restore: ready ## Bring back a run's outputs, and print the settings that made them: RUN= [DATASET=] [TRIAL=]
	@$(SCALELAB) restore $(results_options) $(call option,--data-dir,DATA_DIR) \
	  $(call option,--dataset,DATASET) $(call option,--trial,TRIAL) -- $(call text,RUN)

name: ready ## Name a run, so that RUN= takes the name and pruning spares it: RUN= NAME=
	@$(SCALELAB) name $(results_options) $(name_option) -- $(call text,RUN)

unname: ready ## Take a run's name away: RUN=
	@$(SCALELAB) name $(results_options) --remove -- $(call text,RUN)

pack: ready ## Put a run in one zip file, for a colleague: RUN= [WITH_DATA=1] [OUTPUT=]
	@$(SCALELAB) pack $(results_options) $(call switch,--with-data,WITH_DATA) \
	  $(call option,--output,OUTPUT) -- $(call text,RUN)

unpack: ready ## Add a packed run to your own: INPUT=
	@$(SCALELAB) unpack $(results_options) -- $(call text,INPUT)

space: ready ## Show the room that kept outputs take [PRUNE=1 frees it, sparing named runs] [KEEP=]
	@$(SCALELAB) space $(results_options) $(call switch,--prune,PRUNE) $(call option,--keep,KEEP)

recover: ready ## Free the room that a killed profile's private files take
	@$(SCALELAB) recover

##@ The environment, which builds itself

env: ## Build .venv from the locks, or repair it [VENV=name] [PYTHON=]
	@$(BOOTSTRAP) sync $(call option,--venv,VENV) $(source_option)

lock: ## Recompile the locks whose inputs changed [UPGRADE=package]
	@$(BOOTSTRAP) lock $(call option,--venv,VENV) $(call option,--upgrade,UPGRADE)

env-check: ## Compare .venv with the locks, and the locks with their inputs
	@$(BOOTSTRAP) check $(call option,--venv,VENV)

help: ## Print these targets
	@awk -F ':.*## ' '/^##@ / {printf "%s%s\n", gap, substr($$0, 5); gap = "\n"} \
	  /^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

ready:
	@$(BOOTSTRAP) ensure $(source_option)

-include tests/development.mk
