"""UrbanVLP's pretraining stage (section 3.2 of the paper). Start at ``run.pretrain``."""
