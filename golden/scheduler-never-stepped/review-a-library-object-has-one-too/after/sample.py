from diffusers import DDPMPipeline

pipeline = DDPMPipeline.from_pretrained("checkpoint")
pipeline.scheduler.set_timesteps(50)
